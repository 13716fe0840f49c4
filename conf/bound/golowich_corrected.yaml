summary: That extension with the same step mended
applies_to: network
status: proved
function: gbench.bounds.golowich:corrected
rademacher: corrected_rademacher
