# Alert rules for trackd. The thresholds suit a trigger farm; change them to suit yours.
groups:
  - name: trackd
    rules:
      - alert: TrackdDown
        expr: up{job="trackd"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "trackd does not answer"}

      - alert: TrackdRestarting
        expr: resets(trackd_uptime_seconds[15m]) >= 2
        labels: {severity: critical}
        annotations: {summary: "trackd restarts again and again; see its journal"}

      # Repeated and returned events are part of moving a slot.
      - alert: TrackdDropping
        expr: increase(trackd_dropped_total{reason!~"prescaled|filtered|duplicate|returned"}[2m]) > 0
        labels: {severity: critical}
        annotations: {summary: "Dropping {{ $labels.level }}: {{ $labels.reason }}"}

      - alert: TrackdUpstreamLoss
        expr: increase(trackd_source_lost_messages_total[2m]) > 0
        labels: {severity: critical}
        annotations: {summary: "Messages of source {{ $labels.source }} do not arrive"}

      # On PULL inputs this is the only sign of loss. Remove it where nodes share one PUSH source: there every
      # section closes by deadline.
      - alert: TrackdSectionTimedOut
        expr: increase(trackd_sections_timed_out_total[5m]) > 0
        labels: {severity: warning}
        annotations: {summary: "A section closed without all that its sources should have sent"}

      - alert: TrackdRunAborted
        expr: increase(trackd_runs_aborted_total[15m]) > 0
        labels: {severity: warning}
        annotations: {summary: "A run closed that no source had ended"}

      - alert: TrackdSourceSilent
        expr: trackd_source_age_seconds > 30 and on (job, instance) trackd_run > 0
        labels: {severity: critical}
        annotations: {summary: "Source {{ $labels.source }} is silent during a run"}

      - alert: TrackdInputUnconnected
        expr: trackd_input_peers == 0 and on (job, instance) trackd_run > 0
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.endpoint }} has no peer during a run"}

      - alert: TrackdOutOfFarm
        expr: trackd_farm_member * trackd_farm_etcd_up == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "The node cannot reach etcd or join its farm, so it would take over no slots"}

      - alert: TrackdBlocked
        expr: rate(trackd_blocked_seconds_total[2m]) > 0.1
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "The engine or an output does not keep up with the inputs"}

      - alert: TrackdSlow
        expr: histogram_quantile(0.99, rate(trackd_latency_seconds_bucket[2m])) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Over 1% of events take more than 100 ms"}

      - alert: TrackdBadEvents
        expr: >
          rate(trackd_incomplete_events_total[2m]) + rate(trackd_refused_events_total[2m])
          > ignoring (level) 0.001 * rate(trackd_received_total{level="events"}[2m])
        labels: {severity: warning}
        annotations: {summary: "Over 0.1% of events are incomplete or refused"}

      - alert: TrackdReloadRefused
        expr: increase(trackd_refused_reloads_total[15m]) > 0
        labels: {severity: warning}
        annotations: {summary: "A new configuration was refused; the old one still runs"}

      - alert: TrackdFedErrors
        expr: >
          rate(trackd_pixel_fed_errors_total{type!="channel_disabled"}[2m])
          > on (job, instance) group_left rate(trackd_received_total{level="events"}[2m])
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "More than one FED error of type {{ $labels.type }} in each event"}

      # A FED reports each channel that is off in every event, and a few always are.
      - alert: TrackdChannelsDisabled
        expr: >
          rate(trackd_pixel_fed_errors_total{type="channel_disabled"}[2m])
          > on (job, instance) group_left 100 * rate(trackd_received_total{level="events"}[2m])
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Over 100 FED channels, 2% of all, are disabled"}

      - alert: TrackdHotModules
        expr: trackd_pixel_modules{state="hot"} > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Some modules are hot; trackctl calibrate lists them"}

      - alert: TrackdBeamMoved
        expr: abs(trackd_pixel_beam_fitted_cm{axis=~"x|y"} - trackd_pixel_beam_configured_cm) > 0.005
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The beam is over 50 um from the configured spot in {{ $labels.axis }}"}
