# A chat service on a dense 70B model. The figures are illustrative.
capplan: 1
as_of: 2026-10-01

slo: {ttft: 1s, tpot: 50ms, attainment: 95%}

traffic:
  source: made up for this example
  requests_per_day: 3M
  peak_hour_share: 11%
  burst: {value: 1.3, reason: five-minute peak over the busiest hour}
  mean_prompt_tokens: 2721.71
  mean_output_tokens: 254.194
  median_prompt_tokens: 1992
  median_output_tokens: 199

model: {name: dense 70B in bf16, weights: 141GB, layers: 80, kv_heads: 8, head_dim: 128, max_context: 32768}
replica: {gpus: 8, gpu: H100}

capacity:
  source: a made-up open-loop sweep
  rps: 7.5
  peak_throughput_rps: 13
  mean_ttft: 500ms
  mean_tpot: 12ms
  measured_with: {mean_prompt_tokens: 2721.71, mean_output_tokens: 254.194, prefix_cache_hit: 0%}

factors:
  zones: {value: 3, reason: the SLO has to hold with a zone down}
  forecast_error: {value: 15%, reason: the largest miss of past forecasts}
  monthly_growth: {value: 4%, reason: the trend over six months}
  horizon_months: {value: 4, reason: until the next order can arrive}

fleet: {in_service: 33, lead_time: 12w}
cost:
  gpu_hour: {value: 3.00, reason: a made-up quote}
  term_months: 12
