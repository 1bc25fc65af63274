# Two regions run on H100s whose contracts end in seven months. This plan compares renewing them with renting newer
# GPUs, buying GPUs, and moving to a hosted API. The figures are made up.
capplan: 1
as_of: 2026-10-01

slo: {ttft: 1s, tpot: 50ms, attainment: 95%}
traffic: {mean_prompt_tokens: 2000, mean_output_tokens: 300, prefix_cache_hit: 30%}

# Without any of the options below, the plan renews the H100s for one year.
replica: {gpus: 8, gpu: H100}
capacity:
  rps: 5
  measured_with: {mean_prompt_tokens: 2000, mean_output_tokens: 300, prefix_cache_hit: 30%}
factors:
  zones: {value: 3, reason: the SLO has to hold with a zone down}
  forecast_error: {value: 10%, reason: the largest miss of past forecasts}
  monthly_growth: {value: 2%, reason: the trend of the last year}
  horizon_months: 12
  rounding: once
fleet: {lead_time: 8w}
cost:
  gpu_hour: 2.40
  term_months: 12
  api:
    hosted: {per_1m_prompt: 1.20, per_1m_cached: 0.30, per_1m_output: 4.80}

pools:
  us:
    traffic: {peak_rps: 70, mean_rps: 38}
    fails_over_to: eu
    fleet.holdings.h100-2024: {replicas: 30, ends: 2027-05-01, cost.gpu_hour: 2.90}
  eu:
    traffic: {peak_rps: 45, mean_rps: 22}
    fails_over_to: us
    fleet.holdings:
      h100-2024: {replicas: 24, ends: 2027-05-01, cost.gpu_hour: 3.10}
      h200-2026: {replicas: 4, replica.gpu: H200, capacity.rps: 7, cost.gpu_hour: 3.30}

options:
  h200-one-year: {replica.gpu: H200, capacity.rps: 7, cost.gpu_hour: 3.10}
  h200-three-years: {replica.gpu: H200, capacity.rps: 7, cost: {gpu_hour: 2.45, term_months: 36}}
  buy-b200:
    replica.gpu: B200
    capacity.rps: 12
    fleet.lead_time: 26w
    cost:
      purchase: {per_gpu: 62_000, life_months: 36, kw_per_gpu: 1.8, per_kwh: 0.14}
      extras.hosting-and-staff.per_gpu_hour: 1.70
  b200-next-summer: {replica.gpu: B200, capacity.rps: 12, fleet.lead_time: 40w, cost: {gpu_hour: 3.90, term_months: 24}}
