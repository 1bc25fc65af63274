#pragma once

#include "capplan/report/phrases.h"
#include "capplan/report/reports.h"

/// The parts of a plan's report. Each adds its heading, or nothing where it has nothing to say.
namespace capplan::section {

/// The decision, and then what it rests on and what would change it.
void page_one(Document& document, const PlanResult& plan);
// Its parts.
std::vector<Text> decision(const PlanResult& plan);
/// "Not ready to sign", with the one thing to do first; nothing for a plan that is.
Text obstacle_text(const PlanResult& plan);
/// Up to six: those with an order to sign, then those with a fault, then the largest. `with_every_order` goes past six
/// where more have orders.
std::vector<const PoolResult*> pools_on_page_one(const PlanResult& plan, bool with_every_order = false);

std::string short_name(const std::string& pool);
void grounds(Document& document, const PlanResult& plan);
void demand_against_capacity(Document& document, const PlanResult& plan);

Text headline(const PoolResult& pool);
Text order_text(const PoolResult& pool);
/// How far the capacity can be trusted, in a few plain words: "replayed on this log".
std::string grade_text(const PoolResult& pool);
/// From the peak to the plan, with each reason in at most so many bytes.
Table steps_table(const PoolResult& pool, size_t longest_reason);

// The workings.
/// Without the steps, where page one has them.
void sizing(Document& document, const PoolResult& pool, bool with_steps);
void what_if(Document& document, const PoolResult& pool);
void options(Document& document, const PoolResult& pool);
void risk(Document& document, const PoolResult& pool);
void schedule(Document& document, const PoolResult& pool);
void holdings(Document& document, const PoolResult& pool);
void failover(Document& document, const PoolResult& pool);
void spend(Document& document, const PoolResult& pool);
void cost(Document& document, const PoolResult& pool);
void triggers(Document& document, const PoolResult& pool);
void demand(Document& document, const PoolResult& pool);
void capacity(Document& document, const PoolResult& pool);
void memory(Document& document, const PoolResult& pool);
void pooling(Document& document, const PoolResult& pool);
void inputs(Document& document, const PoolResult& pool);

// Operations. `of` follows each heading, to name the pool.
void replay(Document& document, const PoolResult& pool, const std::string& of);
void admission(Document& document, const PoolResult& pool, const std::string& of);
void commands(Document& document);

// Across pools.
Text fleet_headline(const PlanResult& plan);
Text fleet_order_text(const PlanResult& plan);
/// "now", "now (late)" or its date.
std::string due_text(const Order& order);
void pools(Document& document, const PlanResult& plan);
void orders(Document& document, const PlanResult& plan);
void offers(Document& document, const PlanResult& plan);
void total_spend(Document& document, const PlanResult& plan);

/// Which offer to take, and what it saves.
Text choice_text(const PlanResult& plan);
/// The months after which an offer with another term pays off; "" for any other offer.
std::string break_even_text(const Offer& offer, const std::string& ruled_out);
/// The options of a pool that holds something.
void pool_offers(Document& document, const PoolResult& pool);
/// "the 12 months from 2026-10-01".
std::string period_text(MaybeDate as_of, size_t months);
/// The days on which the fleet is short in spite of its orders.
Text shortfall_text(const PoolResult& pool);

}  // namespace capplan::section
