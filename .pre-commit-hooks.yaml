- id: clport-check
  name: clport check
  description: Fail on unportable code that is neither ported nor guarded.
  entry: clport check --force-exclude
  language: python
  files: \.(cl|clh|ocl|opencl)$
  require_serial: true

- id: clport-rewrite
  name: clport rewrite
  description: Port vendor sub-group code in place, and port edited ports again.
  entry: clport rewrite --in-place --follow-includes --force-exclude
  language: python
  files: \.(cl|clh|ocl|opencl)$
  require_serial: true # a header and its includers are ported together
