repo:
  namespace: ballast
  api: v2.0
