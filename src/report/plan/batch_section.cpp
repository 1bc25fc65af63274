// The section on the batch work that fits in a fleet's idle time.
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

Table make_batch_table(const BatchPlan& batch) {
  Table table{
      {"Batch work", ">GPU-hours per day", "Hours (UTC)", ">Part that fits", "Worst day", ">GPUs for the rest"}};
  for (const BatchFit& fit : batch.jobs) {
    const BatchJob& job = fit.job;
    table.add({job.pool.empty() ? job.name : job.name + " of " + job.pool, show::number(job.gpu_hours),
               job.hours.is_all_day() ? "any" : job.hours.text(), show::percent(fit.share_that_fits()),
               format_date_or_blank(fit.worst_day), show::count(fit.gpus_for_rest())});
  }
  return table;
}

Table make_batch_effect_table(const BatchPlan& batch, const std::string& currency) {
  Table table{{"Effect", ">Without batch work", ">With it"}};
  table.add({"Utilization of the fleet", show::percent(batch.utilization),
             show::percent(plus(batch.utilization, batch.share_of_bill))});
  table.add({"Utilization of the part that the traffic pays for", show::percent(batch.utilization),
             show::percent(batch.serving_utilization())});
  if (!batch.cost_per_month) return table;

  table.add({"The traffic's cost per month", show::money(batch.cost_per_month, currency),
             show::money(times(batch.cost_per_month, minus(1.0, batch.share_of_bill)), currency)});
  table.add({"Cost per 1,000 requests on time", show::money(batch.cost_per_1k_good_requests, currency),
             show::money(batch.serving_cost_per_1k_good_requests(), currency)});
  return table;
}

}  // namespace

void add_batch_section(Document& document, const PoolResult& buyer, const std::string& heading_suffix) {
  if (!buyer.batch) return;
  const BatchPlan& batch = *buyer.batch;
  document.heading("Batch work" + heading_suffix);
  if (!batch.share_of_bill) {
    document.paragraph(say(
        "How much fits is unknown. To find out, put a log that covers every time of day in `traffic.from`. For work "
        "with `hours`, the log also needs real dates, and intervals of an hour or less."));
    return;
  }

  Text text =
      say("Batch work may use any of the {} that the traffic leaves idle, once the logged traffic has grown to the "
          "horizon. "
          "That includes the GPUs kept for failures, so the work has to stop when they are needed. Work higher in the "
          "table "
          "is placed first. Batch work never changes the order.",
          show::plural(batch.gpus, "GPU"));
  if (!batch.pools_without_log.empty()) {
    text += say("There is no log of a whole day for {}, so the plan assumes that it is always at its peak.",
                format_list(batch.pools_without_log, "or"));
  }
  document.paragraph(text);
  document.table(make_batch_table(batch));

  document.paragraph(
      say("The work that fits uses {} of the GPU-hours, and pays that part of the bill. The figures below are for the "
          "same fleet, with today's number of requests.",
          show::percent(batch.share_of_bill)));
  document.table(make_batch_effect_table(batch, buyer.inputs().cost.currency));
}

}  // namespace capplan::section
