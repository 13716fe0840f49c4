# A small transformer that reads |LLR| and the syndrome (ECCT, by Choukroun and Wolf)
_target_: ecct.Ecct
layers: 4
width: 16
heads: 1
