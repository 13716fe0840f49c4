# Plain belief propagation (sum-product); not trained
kind: bp
T: 5
