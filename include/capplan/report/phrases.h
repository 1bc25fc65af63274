// Wording that several reports share, so that one thing is said in one way.
#pragma once

#include <functional>
#include <string>

#include "capplan/fleet/orders/order.h"
#include "capplan/render/document.h"
#include "capplan/util/show.h"
#include "capplan/whatif/triggers.h"

namespace capplan {

/// Adds the findings as a list under the heading, which may be "". Pools that have the same finding share a line, and
/// `with_pool` names them. It adds nothing if there are no findings.
void add_findings(Document& document, const Findings& findings, bool with_pool,
                  const std::string& heading = "Findings");

/// Returns "Error", "Blocks signing" or "Warning" in bold, or else "Note".
Text label_finding_severity(const Finding& finding);

/// Returns a count such as "no warnings" or "1 error, 2 warnings". Findings about a scenario or an option are left out.
std::string describe_finding_counts(const Findings& findings);

/// Returns the only line of a section that lacks its inputs, such as "This needs `as_of` and `fleet.lead_time`."
Text describe_missing_keys(const Strings& keys);

/// Returns the size of a fleet, such as "33 replicas (264 GPUs)".
std::string format_fleet(Maybe replicas, Maybe gpus);

/// Returns the date, or "" if it is unknown.
std::string format_date_or_blank(MaybeDate date);

/// Returns the hardware of a replica, such as "8 × H100". If the GPU has no name, that is "8 GPUs".
std::string format_replica_hardware(double gpus, const std::string& gpu);

/// Returns a change of money with its sign and without cents, such as "+$1,250".
std::string format_whole_money_change(Maybe change, const std::string& currency);

/// Returns the limits and the target of an SLO, such as "TTFT ≤ 1 s and TPOT ≤ 50 ms at p99".
std::string format_slo(const Slo& slo);

/// Returns the mean lengths of some traffic, such as "1,500 prompt and 300 output tokens".
std::string format_mix(const RequestMix& mix);

/// Returns how long a fleet lasts: "4.7 months", "over 10 years", "too small now" or "no limit".
std::string format_runway(const Runway& runway);

/// Returns when to place an order, as the end of a phrase: " now", " by 2026-11-30", or "" if the order has no date.
/// Without a lead time, only an order that is due today has one.
std::string format_order_deadline(const Order& order, bool has_lead_time);

/// Returns an order in words, such as "5 replicas (40 GPUs) now, as a short rental until the delivery on 2027-03-01".
std::string format_order(const Order& order, bool has_lead_time);

/// Returns how long an order runs, as the end of a phrase: ", for 12 months" or ", until the delivery on 2027-03-01".
/// Returns "" for a purchase, or if the term is unknown.
std::string format_order_term(const Order& order, const Prices& prices);

/// Returns an order for a cluster in words, such as "3 nodes of 8 × H200 by 2026-11-30, for 12 months, committing
/// $630,720". What is unknown is left out.
std::string format_node_order(const Order& order, const Inputs& cluster);

/// Says when to start replicas on the free GPUs of the nodes that are held. It is empty if the plan needs none.
Text describe_free_gpu_use(const OrderPlan& plan);

/// Returns the message of a finding that withholds the order, and how to accept it if the plan may do that.
Text describe_obstacle(const Finding& finding);

/// Returns the limits that a trigger watches, such as "above 165 or below 60", or "" if it has none.
std::string format_trigger_bounds(const Trigger& trigger, const std::function<std::string(Maybe)>& format_value);

/// Returns "33 to 65", or only "33" if both ends read the same.
std::string format_range(const std::string& low, const std::string& high);

/// Returns "33 or more". A size has no upper bound when the prompts are longer than those that were measured.
std::string format_or_more(const std::string& least);

/// Returns a key of `traffic` in words, such as "Peak, requests/s". Any other key is returned as it is.
std::string label_traffic_key(const std::string& key);

/// Returns a value of a key of `traffic`: a share as a percentage, and anything else as a number.
std::string format_traffic_value(const std::string& key, Maybe value);

}  // namespace capplan
