# Written by `judge align`. Give this file's path to --judge, or under judge.models.
models:
- name: openai/simulated-stylish
  fitted:
    calibration:
      weights:
      - verdict: 0.08
        criteria:
          correct: 0.92
          style: 0.0
    rubric: two_criteria
    tasks: 0e00ac173d62 18161fbe187a 1e815807a50b 21700f27f9b9 2957c1b87f30 298d88bb7598 3022ae40427c
      395545bcfe95 3a3aea83da74 3f078e949886 42bf1cff97c7 4d6d615f1102 71ffdb07c5b8 82ccf4cfa132 862da4fb7e40
      941422c37ddb 9ed7114896be a5b765acb797 b71ce55c6fb6 bddb5563f2ba c0cb31a21130 db557e132992 dd93d06363be
      ed26fbe470cd
