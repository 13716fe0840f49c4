# Plain, normalised or offset min-sum; not trained
kind: minsum
T: 5
scale: 1.0
offset: 0.0
