name: search
as_of: 2026-10-01
traffic: {peak_rps: 60, mean_rps: 28}
replica: {gpus: 4}
capacity: {rps: 6}
factors:
  zones: {value: 3, reason: the SLO has to hold with a zone down}
  monthly_growth: {value: 4%, reason: the trend over six months}
  horizon_months: 4
fleet: {in_service: 21, lead_time: 8w}
cost: {gpu_hour: 3.00}
