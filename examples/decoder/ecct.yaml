# A small transformer that reads |LLR| and the syndrome (ECCT, by Choukroun and Wolf)
_target_: ecct.Ecct
layers: 2
width: 32
heads: 4
