as_of: 2026-11-30
traffic: {peak_rps: 74, mean_rps: 33, mean_prompt_tokens: 2350, mean_output_tokens: 252}
actual: {attainment: 95.4%, spend: 185k}
