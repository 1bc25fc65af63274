#include <fmt/format.h>

#include "capplan/report/json_document.h"
#include "capplan/report/phrases.h"
#include "capplan/report/reports.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

std::string headroom_sentence(const Headroom& room) {
  const std::string fleet = fleet_text(room.replicas, room.gpus);
  if (!room.carried) return fmt::format("What {} would carry is unknown: a replica has no capacity", fleet);
  return fmt::format("{} {} a peak of {} requests/s", fleet, room.replicas == 1 ? "carries" : "carry",
                     show::number(room.carried->peak_rps));
}

Text limit_text(const Headroom& room) {
  const Inputs& in = room.inputs;
  const std::string kind = replica_text(in.replica.gpus, in.replica.gpu);
  const std::string cost =
      room.cost_per_month ? fmt::format(", at {} a month", show::money(room.cost_per_month, in.cost.currency)) : "";
  if (!room.limit.gpus && !room.limit.budget) return say("That is the fleet in service{}.", cost);
  const std::string limit = room.limit.gpus ? show::plural(room.limit.gpus, "GPU")
                                            : show::money(room.limit.budget, in.cost.currency) + " a month";
  return say("That is the most replicas of {} within {}{}.{}", kind, limit, cost,
             in.fleet.holds_any() ? " What is held today is not counted." : "");
}

Text margins_text(const Headroom& room) {
  const Factors& factors = room.inputs.factors;
  Strings margins;
  if (factors.has_failure_case()) margins.emplace_back("the failure case");
  if (factors.forecast_error > 0)
    margins.push_back(fmt::format("a forecast error of {}", show::percent(factors.forecast_error)));
  Text text = margins.empty() ? Text("Nothing is kept back for a failure or a wrong forecast.")
                              : say("It leaves room for {}.", listed(margins));
  if (room.balance.capacity.is_estimate()) text += "The capacity of a replica is an estimate for this traffic.";
  if (room.is_mixed) text += "The router has to weigh replicas by their capacity.";
  if (room.peak_rps_with_failover && exceeds(room.carried->peak_rps, *room.peak_rps_with_failover))
    text += say("With room for the demand that fails over to it, **its own peak can be {}**.",
                show::number(room.peak_rps_with_failover));
  return text;
}

Text lasting_text(const Headroom& room) {
  if (!room.runway) return {};
  const Runway& runway = *room.runway;
  const Text today = say("Today's peak is {}.", show::number(room.balance.demand.peak_rps));
  if (runway.short_now) return Text(today) += say("**The fleet is short of that.**");
  if (runway.runs_out) return Text(today) += say("**The fleet lasts until {}.**", runway.runs_out->text());
  return Text(today) += runway.months_left ? say("The fleet lasts {}.", runway_text(runway))
                                           : Text("The fleet holds while demand does not grow.");
}

void add_carried(Document& document, const Headroom& room) {
  const Demand& carried = *room.carried;
  Table table{{"It carries", ">Up to"}};
  for (const auto& [name, value] :
       std::initializer_list<std::pair<const char*, Maybe>>{{"Requests/s at the peak", carried.peak_rps},
                                                            {"Requests/s around the clock", carried.mean_rps},
                                                            {"Requests a day", room.requests_per_day()},
                                                            {"Daily users", room.daily_users()},
                                                            {"Prompt tokens/s at the peak", carried.prompt_tps()},
                                                            {"Output tokens/s at the peak", carried.output_tps()}}) {
    if (value) table.add({name, show::number(value)});
  }
  document.table(table);
  if (!carried.mean_rps) {
    document.paragraph(
        say("Requests a day and users need `traffic.peak_hour_share` or `traffic.peak_ratio`. {}.", kUsualPeakShares));
  } else if (!room.daily_users()) {
    document.paragraph(say("Daily users need `traffic.requests_per_user`."));
  }
}

}  // namespace

Report headroom_report(const Headroom& room) {
  Document document{.title = fmt::format("Headroom: {}{}", room.plan, room.pool.empty() ? "" : ", " + room.pool),
                    .summary = {say("**{}.**", headroom_sentence(room)) += limit_text(room)},
                    .alarm = any_at_least(room.findings, Severity::kError)};
  if (room.carried) {
    document.summary.push_back(margins_text(room) += lasting_text(room));
    add_carried(document, room);
  }
  add_findings(document, room.findings, false);

  const auto of_carried = [&](auto get) {
    return rounded_json(room.carried ? Maybe(std::invoke(get, *room.carried)) : std::nullopt);
  };
  const Runway runway = room.runway.value_or(Runway());
  Json body = {{"name", room.plan},
               {"pool", room.pool.empty() ? kDefaultPool : room.pool},
               {"currency", room.inputs.cost.currency},
               {"replicas", room.replicas},
               {"gpus", room.gpus},
               {"cost_per_month", rounded_json(room.cost_per_month)},
               {"peak_rps", of_carried(&Demand::peak_rps)},
               {"peak_rps_with_failover", rounded_json(room.peak_rps_with_failover)},
               {"mean_rps", of_carried(&Demand::mean_rps)},
               {"requests_per_day", rounded_json(room.requests_per_day())},
               {"daily_users", rounded_json(room.daily_users())},
               {"prompt_tps", of_carried(&Demand::prompt_tps)},
               {"output_tps", of_carried(&Demand::output_tps)},
               {"total_tps", of_carried(&Demand::total_tps)},
               {"short_now", room.runway ? Json(runway.short_now) : Json()},
               {"months_left", rounded_json(runway.months_left)},
               {"runs_out", date_json(runway.runs_out)}};
  return {std::move(document), format_json_document("headroom", std::move(body), room.findings),
          headroom_sentence(room), room.findings};
}

}  // namespace capplan
