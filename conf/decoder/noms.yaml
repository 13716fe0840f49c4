# Neural offset min-sum: learns an offset for each edge and iteration
kind: noms
T: 5
w: 2.0
share: none
