// Sets the simulator up for a plan whose measurement has a model of the replica, and says where that model ends.
#pragma once

#include <string>

#include "capplan/workload/fleet_sizer.h"

namespace capplan {

/// Returns the record of the `capplan measure` that the pool's rate comes from, or null.
const MeasurementRecord* find_measurement_in_use(const ResolvedConfig& resolved);

/// Returns false for a model with sliding windows or state, whose KV pool the plan and the server count in different
/// ways.
bool counts_tokens_like_server(const Inputs& inputs);

/// Throws InputError if the KV pool is stated in bytes, and the size of a token is unknown.
void require_kv_pool_in_tokens(const ResolvedConfig& resolved);

/// Returns why the record's model cannot be trusted for this pool, as a clause, or "" if it can.
std::string explain_unusable_model(const ResolvedConfig& resolved, const MeasurementRecord& record);

// In the functions below, the record has to have a simulation.

/// Returns the pool's traffic as `capplan measure` would send it. Throws InputError as `build_workload` does.
Workload build_planned_workload(const ResolvedConfig& resolved, const MeasurementRecord& record);

/// Returns the replica, the SLO and the router that were measured.
SimulationSetting build_measured_setting(const MeasurementRecord& record);

/// Returns them with the plan's SLO, router, KV pool and cache in CPU memory.
SimulationSetting build_planned_setting(const ResolvedConfig& resolved, const MeasurementRecord& record);

/// Gives the engine a cache in CPU memory of so many tokens, which is read at the rate that the plan states or the
/// measurement found. Returns false, and changes nothing, if that takes the size of a token and it is unknown.
bool set_offload(simulate::EngineModel& engine, double tokens, const Inputs& inputs, const MeasurementRecord& record);

/// Returns how a simulation goes beyond what the real replica has shown, as a clause, or "" if it does not. `lengths`
/// are those of its requests with their outputs.
std::string explain_extrapolation(const MeasurementRecord& record, const simulate::EngineModel& engine,
                                  const Histogram& lengths);

}  // namespace capplan
