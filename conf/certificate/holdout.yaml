summary: Train again without a share of the samples, and count the errors on those
_target_: gbench.certificates.holdout.HoldOut
applies_to: [decoder, network]
uses: [holdout]
version: 4
