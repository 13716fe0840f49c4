# Neural normalised min-sum: learns a scale for each edge and iteration
kind: nnms
T: 5
w: 2.0
share: none
