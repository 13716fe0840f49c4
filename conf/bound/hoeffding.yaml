summary: Hoeffding's inequality, for untrained decoders
applies_to: decoder
status: proved
function: gbench.bounds.hoeffding:bound
