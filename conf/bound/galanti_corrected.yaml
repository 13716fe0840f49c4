summary: Theorem 3.2 with its faulty step mended
applies_to: network
status: proved
function: gbench.bounds.galanti:corrected
rademacher: corrected_rademacher
