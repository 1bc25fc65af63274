-- Failed requests are demand, and stay out of the token sums.
SET spark.sql.session.timeZone = UTC;

INSERT OVERWRITE DIRECTORY 'rollup' USING csv OPTIONS (header true)
SELECT
  unix_seconds(CAST(started_at AS TIMESTAMP)) DIV 10 * 10 AS timestamp,
  model,
  tenant,
  count(*) AS requests,
  count_if(failed) AS failed_requests,
  sum(prompt_tokens) FILTER (WHERE NOT failed) AS prompt_tokens,
  sum(output_tokens) FILTER (WHERE NOT failed) AS output_tokens,
  sum(cached_tokens) FILTER (WHERE NOT failed) AS cached_tokens
FROM requests
GROUP BY 1, 2, 3;
