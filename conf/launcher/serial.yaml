# One job at a time, on all cores
kind: serial
