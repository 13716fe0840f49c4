"""Scores measures and bounds as predictors of the gap.

- A certificate is ranked less the trained model's train error, like a bound on the gap.
- To compare runs of different m, a measure v that grows like a squared norm becomes √(v/m), and a
  logarithmic one becomes (v − ln m)/2.
- A tie counts as 0 in every τ (Kendall's τ-a), and as half an error in the sign error. Pairs of
  runs whose gaps differ by less than their test noise do not count, and two settings with fewer
  than half of their pairs left have no sign error.
- Noise draws τ towards 0. The intervals allow for that, but can fall short of the noise-free τ
  where noise exceeds most differences between settings.
- There are no scores unless a χ² test tells the settings' gaps apart at the 5% level.
"""
