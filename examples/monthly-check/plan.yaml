name: support
as_of: 2026-10-01
slo: {ttft: 1s, tpot: 50ms, attainment: 95%}
traffic: {peak_rps: 60, mean_rps: 28, mean_prompt_tokens: 2000, mean_output_tokens: 250}
replica: {gpus: 4}
capacity:
  rps: 6
  measured_with: {mean_prompt_tokens: 2000, mean_output_tokens: 250}
factors:
  zones: {value: 3, reason: the SLO has to hold with a zone down}
  forecast_error: {value: 10%, reason: the largest miss of past forecasts}
  monthly_growth: {value: 4%, reason: the trend over six months}
  horizon_months: 6
fleet: {in_service: 21, lead_time: 8w}
cost: {gpu_hour: 3.00}
