# A launch on a known date, with two scenarios that could overload the fleet. The figures are made up.
capplan: 1
as_of: 2026-10-01

slo: {ttft: 1s, tpot: 50ms, attainment: 95%}
traffic: {peak_rps: 48, mean_rps: 26, mean_prompt_tokens: 1800, mean_output_tokens: 250, prefix_cache_hit: 40%}
replica: {gpus: 2, gpu: H100}
capacity:
  rps: 6
  measured_with: {mean_prompt_tokens: 1800, mean_output_tokens: 250, prefix_cache_hit: 40%}
factors:
  redundancy: {value: N+2, reason: one replica down during a rolling update}
  forecast_error: {value: 10%, reason: the largest miss of past forecasts}
  monthly_growth: {value: 3%, reason: the trend over six months}
  horizon_months: 6
events:
  mobile-app: {date: 2027-01-15, scale: {value: 1.6, reason: the mobile app's launch}}
fleet: {in_service: 13, lead_time: 8w}
cost: {gpu_hour: 2.80, term_months: 12}

scenarios:
  launch-is-a-hit:
    events.mobile-app.scale: 3
  retry-storm:
    traffic.scale: {value: 2.5, reason: clients retry twice after a time-out}
    traffic.prefix_cache_hit: {value: 10%, reason: restarted replicas have cold caches}
