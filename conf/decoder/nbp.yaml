# Neural belief propagation: learns a weight for each input of each message
kind: nbp
T: 5
w: 2.0
share: none
