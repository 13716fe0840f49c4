summary: Round the trained weights, and pay for each bit that describes them
_target_: gbench.certificates.compression.method.Compression
applies_to: [decoder, network]
version: 5
