#pragma once

#include <functional>

#include "capplan/whatif/triggers.h"

#include "capplan/fleet/orders/order.h"
#include "capplan/render/document.h"
#include "capplan/util/show.h"

/// Wording that several reports share, so that one thing has one name.
namespace capplan {

/// Nothing where there are none. Pools that have the same finding share a line.
void add_findings(Document& document, const Findings& findings, bool with_pool,
                  const std::string& heading = "Findings");
/// "2 warnings" or "no warnings", after the errors if there are any.
std::string findings_count(const Findings& findings);
/// The one line of a section that lacks its inputs.
Text needs_text(const Strings& keys);

/// "33 replicas (264 GPUs)".
std::string fleet_text(Maybe replicas, Maybe gpus);
inline std::string date_or_blank(MaybeDate date) { return date ? date->text() : ""; }
/// "8 × H100", or "8 GPUs".
std::string replica_text(Count gpus, const std::string& gpu);
/// A change of money without its cents.
std::string whole_change(Maybe change, const std::string& currency);
std::string slo_text(const Slo& slo);
std::string mix_text(const Mix& mix);
/// "4.7 months", "short now" or "no end".
std::string runway_text(const Runway& runway);
/// " now", " by 2026-11-30", or "" where the order has no date. Without a lead time, only an order for today has one.
std::string when_text(const Order& order, bool has_lead_time);
/// "5 replicas (40 GPUs) now, as a bridge until the delivery of 2027-03-01".
std::string order_phrase(const Order& order, bool has_lead_time);
/// When to start replicas on the free GPUs of the nodes that are held; nothing if the plan needs none.
Text free_gpus_text(const OrderPlan& plan);
/// The message of a finding that withholds the order, and how to accept it where that can be done.
Text obstacle_phrase(const Finding& finding);
/// "above 165 or below 60", or "".
std::string trigger_text(const Trigger& trigger, const std::function<std::string(Maybe)>& value_text);
/// "33", or "33 to 65".
std::string range_text(const std::string& low, const std::string& high);
/// For a size from longer prompts than were measured, which has no upper bound.
inline std::string or_more(const std::string& least) { return least + " or more"; }
/// A key of `traffic` in words, and one of its values.
std::string traffic_label(const std::string& key);
std::string traffic_value(const std::string& key, Maybe value);

}  // namespace capplan
