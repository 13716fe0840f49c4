# Tanner's (155,64) quasi-cyclic code
kind: tanner
