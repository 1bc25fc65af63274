-- Failed requests are demand, and stay out of the token sums.
COPY (
  SELECT
    epoch_ms(started_at) // 10000 * 10 AS timestamp,
    model,
    tenant,
    count(*) AS requests,
    count(*) FILTER (failed) AS failed_requests,
    sum(prompt_tokens) FILTER (NOT failed) AS prompt_tokens,
    sum(output_tokens) FILTER (NOT failed) AS output_tokens,
    sum(cached_tokens) FILTER (NOT failed) AS cached_tokens
  FROM requests
  GROUP BY ALL
) TO 'rollup.csv' (HEADER);
