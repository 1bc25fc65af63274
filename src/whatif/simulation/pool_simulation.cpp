#include "whatif/simulation/pool_simulation.h"

#include "capplan/plan/keys/fields.h"
#include "capplan/sizing/capacity.h"
#include "capplan/sizing/demand.h"
#include "capplan/whatif/sensitivity.h"
#include "whatif/simulation/fitted_model.h"

namespace capplan {
namespace {

/// Two needs that are within this factor of each other differ by chance.
constexpr double kSimulationNoise = 1.03;

/// Returns the simulated fleet that the measurement settled on.
FleetLoad find_measured_load(const SimulationRecord& simulation) {
  const auto distance = [&](const SimulatedRun& run) { return std::abs(run.rps - *simulation.rps); };
  const auto run = std::ranges::min_element(simulation.fleets, {}, distance);
  return {run->replicas, run->replicas * run->rps};
}

/// Returns the rate that the pool is sized on, before anything is held back.
Maybe find_credited_rps(Inputs inputs) {
  inputs.factors.kv_overhead = 0;
  return derate_capacity(inputs, compute_demand(inputs.traffic).mix).derated_rps;
}

/// The hit rate that a plan took from its measurement is that of one router and one cache. With others, its reports and
/// its alerts have to expect the simulated one.
void adopt_simulated_hits(ResolvedConfig& resolved, Maybe simulated) {
  constexpr double kSameHitRate = 0.02;
  Maybe& planned = resolved.inputs.traffic.mix.cache_hit;
  if (!simulated || !is_from_evidence(resolved.settings, "traffic.prefix_cache_hit"_key)) return;
  if (std::abs(*simulated - *planned) < kSameHitRate) return;

  planned = std::min(*simulated, 1 - kTolerance);
  Setting& setting = resolved.settings.at("traffic.prefix_cache_hit"_key);
  setting.value = *planned;
  setting.reason = "simulated";
}

void give_simulated_rate(ResolvedConfig& resolved, SimulatedRate rate) {
  adopt_simulated_hits(resolved, rate.cache_hit);
  rate.mix = compute_demand(resolved.inputs.traffic).mix;
  adopt_simulated_rate(resolved.inputs, rate);
  resolved.digest.simulated_rate = std::move(rate);
}

}  // namespace

PoolSimulation::PoolSimulation(ResolvedPool& pool, const MeasurementRecord& record)
    : pool_(pool),
      record_(record),
      workload_(build_planned_workload(pool.base, record)),
      setting_(build_planned_setting(pool.base, record)),
      reason_(compare_with_measurement(pool.base, workload_, setting_, record)),
      cache_hit_(compute_demand(pool.base.inputs.traffic).mix.cache_hit.value_or(0)),
      sample_rps_(TrafficSample::choose_total_rps(workload_, find_measured_load(*record.simulation))),
      sample_(workload_, sample_rps_) {}

std::vector<std::function<void()>> PoolSimulation::list_tasks() {
  std::vector<std::function<void()>> tasks;
  const auto ask = [&](const Question& question) {
    Asked& asked = asked_.emplace_back(question);
    if (question.alternative && question.alternative->is_planned) return;
    tasks.emplace_back([this, &asked] {
      asked.answer = answer(asked.question, workload_);
      if (asked.question.id == kLongerPromptsRow) trace_length_curve(asked, &TrafficChange::prompt);
      if (asked.question.id == kLongerAnswersRow) trace_length_curve(asked, &TrafficChange::output);
      if (asked.question.id == kFewerHitsRow) trace_uncached_curve(asked);
    });
  };
  std::ranges::for_each(list_row_questions(workload_, setting_, cache_hit_), ask);
  std::ranges::for_each(list_alternative_questions(workload_, setting_, pool_.base.inputs, record_), ask);

  for (std::vector<Variant>* variants : {&pool_.scenarios, &pool_.options}) {
    for (Variant& variant : *variants) {
      AskedVariant& asked = variants_.emplace_back(&variant.resolved, compare_with_pool(pool_.base, variant.resolved));
      if (asked.change != VariantChange::kOtherReplica) tasks.emplace_back([this, &asked] { answer_variant(asked); });
    }
  }

  tasks.emplace_back([this] { as_planned_ = answer({.setting = setting_}, workload_); });
  if (reason_ != SimulationReason::kNone) tasks.emplace_back([this] { answer_as_measured(); });
  return tasks;
}

PoolSimulation::Answer PoolSimulation::answer(const Question& question, const Workload& workload) const {
  std::optional<TrafficSample> own_sample;
  if (&workload != &workload_ || question.load != 1) own_sample.emplace(workload, question.load * sample_rps_);
  const TrafficSample& sample = own_sample ? *own_sample : sample_;

  const double guess = question.guess * question.load * sample_rps_ / *record_.simulation->rps;
  // The measured rate has the margin already. Near the limits of the SLO, slower steps would multiply it.
  SimulationSetting setting = question.setting;
  setting.engine.times = setting.engine.times.slowed_by(1 / kModelMargin);
  FleetNeed need = sample.find_need(setting, question.traffic, guess);
  need.replicas = safe_divide(need.replicas, question.load);
  return {need, explain_extrapolation(record_, question.setting.engine, sample.count_lengths(question.traffic))};
}

/// The measured log may be gone, so the plan's own traffic is brought back to the lengths that were measured.
void PoolSimulation::answer_as_measured() {
  const Question question{.setting = build_measured_setting(record_),
                          .traffic = {.prompt = safe_divide(record_.mix.prompt, workload_.mix.prompt).value_or(1),
                                      .output = safe_divide(record_.mix.output, workload_.mix.output).value_or(1)}};
  const SentReuse& sent = *record_.reuse;
  if (sent.described == workload_.reuse.described && sent.typed_hit == workload_.reuse.typed_hit) {
    as_measured_ = answer(question, workload_);
    return;
  }
  try {
    as_measured_ = answer(question, build_planned_workload(restore_measured_reuse(pool_.base, sent), record_));
  } catch (const InputError&) {
    as_measured_ = {};  // The keys of that time do not suit today's log.
  }
}

void PoolSimulation::answer_variant(AskedVariant& variant) const {
  // Beyond this, hardly a turn meets its predecessor by chance.
  constexpr double kMostLoad = 3;
  const ResolvedConfig& resolved = *variant.resolved;
  Question question{.setting = build_planned_setting(resolved, record_)};
  if (workload_.do_hits_fall_with_size(question.setting.router) && setting_.engine.caches_prefixes) {
    const Maybe growth = safe_divide(compute_demand(resolved.inputs.traffic).peak_rps, workload_.peak_rps);
    question.load = std::clamp(growth.value_or(1), 1.0, kMostLoad);
  }
  if (variant.change == VariantChange::kNothingSimulated && !exceeds(question.load, 1)) return;

  try {
    variant.answer = answer(question, build_planned_workload(resolved, record_));
  } catch (const InputError&) {
    variant.change = VariantChange::kOtherReplica;  // It keeps the bounds that token counts give.
  }
}

/// A trigger usually lies where the work has grown by less than this, so that is where a second point helps.
void PoolSimulation::trace_length_curve(Asked& asked, double TrafficChange::* length) const {
  constexpr double kUsualHeadroom = 1.6;
  const auto add_point = [&](double factor, double guess) {
    Question question = asked.question;
    question.traffic.*length = factor;
    question.guess = guess;
    return asked.at_factors.emplace_back(factor, answer(question, workload_)).second.need.replicas.has_value();
  };
  asked.at_factors.emplace_back(2, asked.answer);

  const Maybe work = safe_divide(asked.answer.need.replicas, sample_rps_ / *record_.simulation->rps);
  if (work && *work < kUsualHeadroom) {
    add_point(4, *work * *work);
    return;
  }
  for (const double factor : {1.4, 1.2, 1.1}) {
    if (add_point(factor, std::pow(work.value_or(2), std::log2(factor)))) return;
  }
}

double PoolSimulation::compute_uncached_factor(double reuse) const {
  const double cache_hit = compute_demand(pool_.base.inputs.traffic).mix.cache_hit.value_or(0);
  return (1 - cache_hit * reuse) / (1 - cache_hit);
}

/// With a hit rate of 94%, halving it leaves nine times the tokens to compute, which is far past any trigger.
void PoolSimulation::trace_uncached_curve(Asked& asked) const {
  constexpr double kNearFactor = 2;
  asked.at_factors.emplace_back(asked.question.traffic.reuse, asked.answer);
  if (compute_uncached_factor(asked.question.traffic.reuse) < 1.25 * kNearFactor) return;

  Question question = asked.question;
  question.traffic.reuse = 1 - (kNearFactor - 1) * (1 - cache_hit_) / cache_hit_;
  question.guess = std::sqrt(kNearFactor);
  asked.at_factors.emplace_back(question.traffic.reuse, answer(question, workload_));
}

/// Another log may have other bursts and less reuse than the measured one, even at the same lengths. It gets the
/// measured rate only as far as its own simulation bears that out, with some allowance for the small fleet of a sample.
double PoolSimulation::find_rps_as_measured() const {
  constexpr double kSampleAllowance = 1.1;
  const double measured_rps = *record_.simulation->rps;
  if (record_.log_digest == pool_.base.digest.series) return measured_rps;
  return std::min(measured_rps, kSampleAllowance * sample_rps_ / *as_measured_.need.replicas);
}

Maybe PoolSimulation::find_rate_from_measurement(const Answer& answer) const {
  const Maybe work = safe_divide(answer.need.replicas, as_measured_.need.replicas);
  const double measured_rps = find_rps_as_measured();
  if (!work || *work < 1 / kSimulationNoise) return safe_divide(measured_rps, work);

  // The measured fleet was rounded up to whole replicas, and guarded against luck. More work uses that room up first.
  // What is left is the model's margin, and whatever the real runs or the failure case have added.
  constexpr double kMostSlack = 1.12;
  const double slack =
      std::clamp(sample_rps_ / measured_rps / *as_measured_.need.replicas / kModelMargin, 1.0, kMostSlack);
  return *work < kSimulationNoise ? measured_rps : measured_rps / std::max(1.0, *work / slack);
}

void PoolSimulation::settle_planned_rate() {
  const Maybe simulated = find_rate_from_measurement(as_planned_);
  planned_rps_ = find_credited_rps(pool_.base.inputs);
  const bool is_much_lower = reason_ == SimulationReason::kMinor && times(simulated, kMixSlack) < planned_rps_;
  if (reason_ != SimulationReason::kUnmeasured && !is_much_lower) return;

  planned_rps_ = simulated;
  give_simulated_rate(pool_.base, to_rate(as_planned_, Effect::kAny));
}

SimulatedRate PoolSimulation::to_rate(const Answer& answer, Effect effect) const {
  SimulatedRate rate{.rps = find_rate_from_measurement(answer),
                     .cache_hit = answer.need.cache_hit,
                     .mean_ttft = answer.need.mean_ttft,
                     .mean_tpot = answer.need.mean_tpot,
                     .extrapolation = answer.extrapolation};
  const Maybe work = safe_divide(answer.need.replicas, as_planned_.need.replicas);
  if (!work || !planned_rps_) return rate;

  if (*work > kSimulationNoise && effect != Effect::kEasier) {
    // A plan whose traffic is lighter than the measurement's has room to spare, which the change uses up first.
    rate.rps = std::clamp(*rate.rps, *planned_rps_ / *work, *planned_rps_);
  } else if (*work < 1 / kSimulationNoise && effect != Effect::kHarder) {
    rate.rps = *planned_rps_ / *work;
  } else {
    rate.rps = planned_rps_;
  }
  return rate;
}

WorkCurve PoolSimulation::to_work_curve(const Asked& asked) const {
  WorkCurve curve;
  for (const auto& [change, answer] : asked.at_factors) {
    const double factor = asked.question.id == kFewerHitsRow ? compute_uncached_factor(change) : change;
    Maybe work = safe_divide(planned_rps_, to_rate(answer, Effect::kHarder).rps);
    // Lengths that were never tested get no more credit than their tokens give them.
    if (work && answer.extrapolation != as_planned_.extrapolation) work = std::max(*work, factor);
    if (exceeds(factor, 1)) curve.points.push_back({factor, work});
  }
  std::ranges::sort(curve.points, {}, &WorkCurve::Point::factor);
  for (size_t index = 1; index < curve.points.size(); ++index) {
    Maybe& work = curve.points[index].work;
    if (work) work = std::max(work, curve.points[index - 1].work);
  }
  return curve;
}

void PoolSimulation::simulate_planned_rate() {
  if (reason_ == SimulationReason::kNone) return;
  as_planned_ = answer({.setting = setting_}, workload_);
  answer_as_measured();
  if (as_measured_.need.replicas) settle_planned_rate();
}

SimulatedWhatIfs PoolSimulation::finish() {
  if (reason_ == SimulationReason::kNone) as_measured_ = as_planned_;
  if (!as_measured_.need.replicas)
    return {.why_not = "the performance model does not reproduce the measured rate on this traffic"};
  settle_planned_rate();

  const std::optional<SimulatedRate>& own_rate = pool_.base.digest.simulated_rate;
  for (const AskedVariant& variant : variants_) {
    if (variant.answer) {
      give_simulated_rate(*variant.resolved, to_rate(*variant.answer, Effect::kAny));
    } else if (own_rate && variant.change == VariantChange::kNothingSimulated) {
      give_simulated_rate(*variant.resolved, *own_rate);
    }
  }

  SimulatedWhatIfs result;
  WorkCurves curves;
  for (const Asked& asked : asked_) {
    const Question& question = asked.question;
    if (question.id == kLongerPromptsRow) curves.prompt = to_work_curve(asked);
    if (question.id == kLongerAnswersRow) curves.output = to_work_curve(asked);
    if (question.id == kFewerHitsRow) curves.uncached = to_work_curve(asked);
    if (!question.alternative) {
      result.rows[question.id] = to_rate(asked.answer, question.effect);
      continue;
    }

    Alternative& alternative = result.alternatives.emplace_back(*question.alternative);
    alternative.rate = to_rate(alternative.is_planned ? as_planned_ : asked.answer, question.effect);
  }

  // The variants get the curves too, or a saved plan would have to repeat all of its evidence for each of them.
  pool_.base.digest.work_curves = curves;
  for (const AskedVariant& variant : variants_) variant.resolved->digest.work_curves = curves;
  return result;
}

}  // namespace capplan
