format: 1
components:
  function:
    controller: foresight
    min: 0
    max: 20
    headroom: 0.969
    safety: 0.0
    offset: 0.1
    lead: -20.0
    trail: 0.0
    hold: 10.0
    smoothing: 0.0
    drain: 15.0
    upstream: 0.75
