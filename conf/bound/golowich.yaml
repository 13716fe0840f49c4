summary: Golowich et al., as the CNN paper extends it to many classes
applies_to: network
status: refuted
function: gbench.bounds.golowich:bound
rademacher: rademacher
