# A coding agent. Each prompt mostly repeats the previous turn, so the size depends on the router and the KV cache.
# The log and the replica are made up: `capplan_fleet_bench example plans/agents` writes both files.
capplan: 1
name: Coding agent
as_of: 2026-10-01

slo: {ttft: 10s, tpot: 80ms, attainment: 95%}

traffic:
  from: agents/requests.jsonl.gz
  shared_prefix_tokens: {value: 8000, reason: the system prompt and the tools' descriptions}

replica: {gpus: 4, gpu: H200}

capacity:
  from: agents/capacity.json

factors:
  zones: {value: 3, reason: one zone may be down at the peak}
  forecast_error: {value: 20%, reason: the product is new}
  rounding: once

fleet:
  router: sticky
  lead_time: 6 weeks

cost:
  gpu_hour: {value: 3.50, reason: an assumed price}
  term_months: 12

accept:
  short-log: the log is made up
