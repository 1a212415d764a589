# For `promtool test rules`: which of the chart's alerts fire after two hours.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a healthy cluster
    interval: 1m
    input_series:
      - {series: 'leftovers_leader{service="leftovers"}', values: 1x120}
      - {series: 'leftovers_breaker_tripped{service="leftovers"}', values: 0x120}
      - {series: 'leftovers_last_good_sweep_timestamp_seconds{service="leftovers"}', values: 0+60x120}
      - {series: 'leftovers_findings_by_impact{service="leftovers",impact="grants-access"}', values: 1x120}
      - {series: 'leftovers_outages{service="another",impact="blocks-requests"}', values: 1x120}
      - {series: 'leftovers_stuck_namespace_since_timestamp_seconds{service="leftovers",namespace="slow"}', values: 6600x120}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 2h, exp_samples: []}
  - name: a cluster in trouble
    interval: 1m
    input_series:
      - {series: 'leftovers_leader{service="leftovers"}', values: 1x120}
      - {series: 'leftovers_breaker_tripped{service="leftovers"}', values: 1x120}
      - {series: 'leftovers_blind_spots{service="leftovers"}', values: 2x120}
      - {series: 'leftovers_errors_total{service="leftovers"}', values: 0+1x120}
      - {series: 'leftovers_last_good_sweep_timestamp_seconds{service="leftovers"}', values: 60x120}
      - {series: 'leftovers_outages{service="leftovers",impact="blocks-requests"}', values: 1x120}
      - {series: 'leftovers_findings_by_impact{service="leftovers",impact="blocks-deletion"}', values: 1x120}
      - {series: 'leftovers_stuck_namespace_since_timestamp_seconds{service="leftovers",namespace="leftovers",name="shop"}', values: 60x120}
    promql_expr_test:
      - expr: count by (alertname, namespace) (ALERTS{alertstate="firing"})
        eval_time: 2h
        exp_samples:
          - {labels: '{alertname="LeftoversBreakerTripped"}', value: 1}
          - {labels: '{alertname="LeftoversBlindSpots"}', value: 1}
          - {labels: '{alertname="LeftoversFailing"}', value: 1}
          - {labels: '{alertname="LeftoversNoGoodSweep"}', value: 1}
          - {labels: '{alertname="LeftoversBlockRequests"}', value: 1}
          - {labels: '{alertname="LeftoversBlockWork"}', value: 1}
          - {labels: '{alertname="LeftoversNamespaceStuck",namespace="shop"}', value: 1}
  - name: a controller that is down
    interval: 1m
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 2h
        exp_samples:
          - {labels: '{alertname="LeftoversNoGoodSweep"}', value: 1}
          - {labels: '{alertname="LeftoversNoLeader"}', value: 1}
