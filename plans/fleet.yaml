# Three services, each with its own pool of replicas, whose GPUs are ordered together. The figures are made up.
capplan: 1
as_of: 2026-10-01

factors:
  zones: {value: 3, reason: the SLO has to hold with a zone down}
  forecast_error: {value: 10%, reason: the largest miss of past forecasts}
  monthly_growth: {value: 5%, reason: the trend over six months}
  horizon_months: 6
fleet: {lead_time: 10w}
cost: {term_months: 12}

pools:
  chat:
    slo: {ttft: 1s, tpot: 50ms, attainment: 95%}
    traffic:
      peak_rps: 100
      mean_rps: 45
      classes:
        short: {mean_prompt_tokens: 1000, mean_output_tokens: 200}
        long: {share: 10%, mean_prompt_tokens: 20000, mean_output_tokens: 400}
    replica: {gpus: 4, gpu: H200}
    capacity:
      rps: 10
      measured_with: {mean_prompt_tokens: 1000, mean_output_tokens: 200}
      other_mixes:
        long: {rps: 1, mean_prompt_tokens: 20000, mean_output_tokens: 400}
    fleet:
      in_service: 36
      on_order:
        august: {replicas: 3, arrives: 2026-10-20}
    cost: {gpu_hour: 3.50}
    monitoring.labels: {model_name: chat}
    scenarios:
      long-share-doubles: {traffic.classes.long.share: 20%}

  code:
    slo: {ttft: 400ms, tpot: 25ms, percentile: 99}
    traffic: {peak_rps: 60, mean_rps: 22, mean_prompt_tokens: 3000, mean_output_tokens: 40}
    replica: {gpus: 1, gpu: H200}
    capacity:
      rps: 9
      measured_with: {mean_prompt_tokens: 3000, mean_output_tokens: 40}
    fleet: {in_service: 15}
    cost: {gpu_hour: 3.50}
    monitoring.labels: {model_name: code}

  embeddings:
    slo: {e2e: 200ms, percentile: 99}
    traffic: {peak_rps: 900, mean_rps: 400, mean_prompt_tokens: 300, mean_output_tokens: 0}
    model: {weights: 1.2GB, kv_cache: false}
    replica: {gpus: 1, gpu: L4}
    capacity:
      prompt_tps: 45k
      measured_with: {mean_prompt_tokens: 300, mean_output_tokens: 0}
    fleet: {in_service: 12}
    cost: {gpu_hour: 0.60}
    monitoring.labels: {model_name: embeddings}
