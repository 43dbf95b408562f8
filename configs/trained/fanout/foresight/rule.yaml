format: 1
components:
  ingest:
    controller: foresight
    min: 0
    max: 20
    headroom: 0.921
    safety: 0.0
    offset: 0.0
    lead: -5.0
    trail: 5.0
    hold: 20.0
    smoothing: 5.0
    drain: 50.0
    upstream: 0.25
  classify:
    controller: foresight
    min: 0
    max: 20
    headroom: 0.969
    safety: 0.0
    offset: -0.2
    lead: 0.0
    trail: 5.0
    hold: 10.0
    smoothing: 5.0
    drain: 50.0
    upstream: 0.1
  thumbnail:
    controller: foresight
    min: 0
    max: 20
    headroom: 0.921
    safety: 0.0
    offset: -0.1
    lead: -5.0
    trail: 5.0
    hold: 10.0
    smoothing: 0.0
    drain: 50.0
    upstream: 0.5
  review:
    controller: foresight
    min: 0
    max: 20
    headroom: 1.02
    safety: 0.0
    offset: 0.0
    lead: -10.0
    trail: 5.0
    hold: 20.0
    smoothing: 5.0
    drain: 170.0
    upstream: 0.5
  publish:
    controller: foresight
    min: 0
    max: 20
    headroom: 0.898
    safety: 0.0
    offset: 0.0
    lead: -5.0
    trail: 5.0
    hold: 20.0
    smoothing: 5.0
    drain: 50.0
    upstream: 0.5
