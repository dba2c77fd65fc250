# For `promtool test rules`: on one node everything goes wrong, on the other nothing.
rule_files: [../../../config/prometheus/alerts.yml]
tests:
  - interval: 30s
    input_series:
      - {series: 'up{job="trackd",instance="bad"}', values: 0x20}
      - {series: 'up{job="trackd",instance="good"}', values: 1x20}
      - {series: 'trackd_uptime_seconds{instance="bad"}', values: 50 10 40 10+30x17}
      - {series: 'trackd_uptime_seconds{instance="good"}', values: 50 10+30x19}
      - {series: 'trackd_run{instance="bad"}', values: 7x20}
      - {series: 'trackd_run{instance="good"}', values: 0x20}
      - {series: 'trackd_received_total{instance="bad",level="events"}', values: 0+10000x20}
      - {series: 'trackd_received_total{instance="good",level="events"}', values: 0+10000x20}
      - {series: 'trackd_dropped_total{instance="bad",level="events",reason="late"}', values: 0+1x20}
      - {series: 'trackd_dropped_total{instance="good",level="events",reason="late"}', values: 5x20}
      - {series: 'trackd_dropped_total{instance="good",level="events",reason="prescaled"}', values: 0+1x20}
      - {series: 'trackd_source_lost_messages_total{instance="bad",source="1"}', values: 0+1x20}
      - {series: 'trackd_source_lost_messages_total{instance="good",source="1"}', values: 5x20}
      - {series: 'trackd_sections_timed_out_total{instance="bad"}', values: 0+1x20}
      - {series: 'trackd_sections_timed_out_total{instance="good"}', values: 5x20}
      - {series: 'trackd_runs_aborted_total{instance="bad"}', values: 0 1x19}
      - {series: 'trackd_runs_aborted_total{instance="good"}', values: 1x20}
      - {series: 'trackd_source_age_seconds{instance="bad",source="1"}', values: 0+30x20}
      - {series: 'trackd_source_age_seconds{instance="good",source="1"}', values: 0+30x20}
      - {series: 'trackd_input_peers{instance="bad",input="0"}', values: 0x20}
      - {series: 'trackd_input_peers{instance="good",input="0"}', values: 0x20}
      - {series: 'trackd_farm_member{instance="bad"}', values: 1x20}
      - {series: 'trackd_farm_member{instance="good"}', values: 1x20}
      - {series: 'trackd_farm_etcd_up{instance="bad"}', values: 0x20}
      - {series: 'trackd_farm_etcd_up{instance="good"}', values: 1x20}
      - {series: 'trackd_blocked_seconds_total{instance="bad"}', values: 0+6x20}
      - {series: 'trackd_blocked_seconds_total{instance="good"}', values: 0+1x20}
      - {series: 'trackd_latency_seconds_bucket{instance="bad",le="0.1"}', values: 0+90x20}
      - {series: 'trackd_latency_seconds_bucket{instance="bad",le="0.25"}', values: 0+100x20}
      - {series: 'trackd_latency_seconds_bucket{instance="bad",le="+Inf"}', values: 0+100x20}
      - {series: 'trackd_latency_seconds_bucket{instance="good",le="0.1"}', values: 0+100x20}
      - {series: 'trackd_latency_seconds_bucket{instance="good",le="+Inf"}', values: 0+100x20}
      - {series: 'trackd_incomplete_events_total{instance="bad"}', values: 0+10x20}
      - {series: 'trackd_incomplete_events_total{instance="good"}', values: 0+1x20}
      - {series: 'trackd_refused_events_total{instance="bad"}', values: 0+10x20}
      - {series: 'trackd_refused_events_total{instance="good"}', values: 0+1x20}
      - {series: 'trackd_refused_reloads_total{instance="bad"}', values: 0 1x19}
      - {series: 'trackd_refused_reloads_total{instance="good"}', values: 1x20}
      - {series: 'trackd_pixel_fed_errors_total{instance="bad",type="crc"}', values: 0+20000x20}
      - {series: 'trackd_pixel_fed_errors_total{instance="good",type="crc"}', values: 0+100x20}
      - {series: 'trackd_pixel_fed_errors_total{instance="bad",type="channel_disabled"}', values: 0+2000000x20}
      - {series: 'trackd_pixel_fed_errors_total{instance="good",type="channel_disabled"}', values: 0+30000x20}
      - {series: 'trackd_pixel_modules{instance="bad",state="hot"}', values: 1x20}
      - {series: 'trackd_pixel_modules{instance="good",state="dead"}', values: 5x20}
      - {series: 'trackd_pixel_beam_configured_cm{instance="bad",axis="x"}', values: 0.01x20}
      - {series: 'trackd_pixel_beam_fitted_cm{instance="bad",axis="x"}', values: 0.002x20}
      - {series: 'trackd_pixel_beam_configured_cm{instance="good",axis="x"}', values: 0.01x20}
      - {series: 'trackd_pixel_beam_fitted_cm{instance="good",axis="x"}', values: 0.011x20}
    promql_expr_test:
      - expr: count by (instance) (count by (instance, alertname) (ALERTS{alertstate="firing"}))
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 17}]
