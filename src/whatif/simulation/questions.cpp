#include "whatif/simulation/questions.h"

#include "capplan/whatif/sensitivity.h"
#include "whatif/simulation/fitted_model.h"

namespace capplan {
namespace {

SimulationSetting with_scaled_limits(SimulationSetting setting, double factor) {
  for (Maybe& limit : setting.slo.limits) limit = times(limit, factor);
  return setting;
}

void add_router_questions(std::vector<Question>& questions, const Workload& workload,
                          const SimulationSetting& planned) {
  // For agents, a router that ignores the sessions needs about this many times the replicas.
  constexpr double kCostOfIgnoringSessions = 3;
  const bool has_sessions = workload.reuse.session_share > 0;
  const auto guess_cost = [&](Router router) {
    return workload.reuse.do_sessions_matter() && !keeps_sessions_together(router) ? kCostOfIgnoringSessions : 1;
  };

  for (size_t index = 0; index < router_names().size(); ++index) {
    const auto router = static_cast<Router>(index);
    const bool is_planned = router == planned.router;
    const bool is_like_planned = reduce_router(router, has_sessions) == reduce_router(planned.router, has_sessions);
    if (!is_planned && (is_like_planned || reduce_router(router, has_sessions) != router)) continue;

    Question& question = questions.emplace_back("router:" + name_of(router), planned);
    question.setting.router = router;
    question.guess = guess_cost(router) / guess_cost(planned.router);
    question.alternative = {question.id, name_of(router), Alternative::Kind::kRouter, is_planned};
  }
}

void add_memory_questions(std::vector<Question>& questions, const Workload& workload, const SimulationSetting& planned,
                          const Inputs& inputs, const MeasurementRecord& record) {
  constexpr double kOffloadOverPool = 4;
  const auto add = [&](const char* id, const char* label, Effect effect, const simulate::EngineModel& engine) {
    Question& question = questions.emplace_back(id, planned, effect);
    question.setting.engine = engine;
    question.alternative = {id, label, Alternative::Kind::kMemory};
  };

  simulate::EngineModel engine = planned.engine;
  engine.kv_tokens = divide_up(planned.engine.kv_tokens, 2);
  add("kv-pool-halved", "Half the KV cache", Effect::kHarder, engine);
  engine.kv_tokens = 2 * planned.engine.kv_tokens;
  add("kv-pool-x2", "Twice the KV cache", Effect::kEasier, engine);

  engine = planned.engine;
  if (!workload.reuse.do_sessions_matter() || !engine.caches_prefixes) return;
  if (engine.offload_tokens > 0) {
    engine.offload_tokens = 0;
    add("no-kv-offload", "No CPU offload", Effect::kAny, engine);
  } else if (set_offload(engine, kOffloadOverPool * engine.kv_tokens, inputs, record)) {
    add("kv-offload", "CPU offload, 4 × the KV cache", Effect::kAny, engine);
  }
}

}  // namespace

std::vector<Question> list_row_questions(const Workload& workload, const SimulationSetting& planned, double cache_hit) {
  using enum Effect;
  std::vector<Question> questions = {
      {kLongerPromptsRow, planned, kHarder, {.prompt = 2}, 2},
      {kLongerAnswersRow, planned, kHarder, {.output = 2}, 1.4},
      {kLooserLimitsRow, with_scaled_limits(planned, kRowFactorUp), kEasier},
      {kTighterLimitsRow, with_scaled_limits(planned, kRowFactorDown), kHarder},
  };
  if (cache_hit > 0) questions.push_back({kFewerHitsRow, planned, kHarder, {.reuse = 0.5}, 1 / (1 - cache_hit * 0.8)});

  // For any other traffic, the measured rate holds for a larger fleet too.
  if (workload.do_hits_fall_with_size(planned.router) && planned.engine.caches_prefixes) {
    questions.push_back({.id = kHigherPeakRow, .setting = planned, .effect = kHarder, .load = kRowFactorUp});
    questions.push_back({.id = kMoreTrafficRow, .setting = planned, .effect = kHarder, .load = kMoreTrafficFactor});
  }
  return questions;
}

std::vector<Question> list_alternative_questions(const Workload& workload, const SimulationSetting& planned,
                                                 const Inputs& inputs, const MeasurementRecord& record) {
  std::vector<Question> questions;
  add_router_questions(questions, workload, planned);
  add_memory_questions(questions, workload, planned, inputs, record);
  return questions;
}

}  // namespace capplan
