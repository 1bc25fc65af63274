#pragma once

#include "capplan/report/reports.h"
#include "report/phrases.h"

/// The parts of a plan's report. Each adds its heading, or nothing where it has nothing to say.
namespace capplan::section {

Text headline(const PoolResult& pool);
Text order_text(const PoolResult& pool);
/// How far the capacity can be trusted, and what it assumes.
Text trust_text(const PoolResult& pool);
/// The grade in a few plain words: "replayed on this log".
std::string grade_text(const PoolResult& pool);

void sizing(Document& document, const PoolResult& pool);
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
void replay(Document& document, const PoolResult& pool);
void admission(Document& document, const PoolResult& pool);
void inputs(Document& document, const PoolResult& pool);

/// Across pools.
Text fleet_headline(const PlanResult& plan);
void pools(Document& document, const PlanResult& plan);
void orders(Document& document, const PlanResult& plan);
void offers(Document& document, const PlanResult& plan);
void total_spend(Document& document, const PlanResult& plan);

/// Today's bill, the spend and the commitment.
Text money_text(const PlanResult& plan);
/// Which offer to take, and what it saves.
Text choice_text(const PlanResult& plan);
/// The options of a pool that holds something.
void pool_offers(Document& document, const PoolResult& pool);
/// "the 12 months from 2026-10-01".
std::string period_text(MaybeDate as_of, size_t months);
/// The days on which the fleet is short in spite of its orders.
Text shortfall_text(const PoolResult& pool);

}  // namespace capplan::section
