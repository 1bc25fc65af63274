name: assistant
as_of: 2026-09-30

slo: {ttft: 1s, tpot: 60ms, percentile: 99}
traffic: {from: requests.csv.gz}
capacity: {from: results}
model: {from: config.json}
replica: {gpus: 1, gpu: H100}

factors:
  zones: {value: 3, reason: the SLO has to hold with a zone down}
  forecast_error: {value: 10%, reason: the largest miss of past forecasts}
  monthly_growth: {value: 6%, reason: the sales pipeline}
  horizon_months: 6

fleet: {in_service: 21, lead_time: 8w}
cost: {gpu_hour: 2.80, on_demand_gpu_hour: 6.50, term_months: 12}
