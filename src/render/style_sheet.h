// The style sheet that every HTML report embeds.
#pragma once

#include <string_view>

namespace capplan {

/// On a phone, each row of a wide table becomes a card, and a bar has its name above it and not beside it.
inline constexpr std::string_view kStyleSheet = R"(
:root{color-scheme:light dark;--ink:#1c2330;--soft:#566173;--paper:#fff;--panel:#f2f5f9;--rule:#dbe1ea;
--c0:#1f62c4;--c1:#c2570c;--c2:#0d7d6c;--c3:#8347b8;--alarm:#c0262d}
@media screen and (prefers-color-scheme:dark){:root{--ink:#e5e9f0;--soft:#a3aebf;--paper:#13171e;--panel:#1d242f;
--rule:#323c4b;--c0:#6ea8fe;--c1:#f5a05c;--c2:#4cc9b3;--c3:#c49bf0;--alarm:#f47a7f}}
*{box-sizing:border-box}
body{margin:0;background:var(--paper);color:var(--ink);font:16px/1.55 system-ui,-apple-system,"Segoe UI",sans-serif;
overflow-wrap:break-word}
main{max-width:56rem;margin:0 auto;padding:2rem 1rem 4rem}
h1{font-size:1.7rem;line-height:1.2;margin:0 0 1.1rem}
h2{font-size:1.25rem;margin:2.4rem 0 .6rem;padding-top:1rem;border-top:1px solid var(--rule)}
h3{font-size:1.05rem;margin:1.8rem 0 .4rem}
p,li{max-width:46rem}ul{padding-left:1.2rem}li{margin:.35rem 0}
.verdict{background:var(--panel);border-left:4px solid var(--c0);border-radius:4px;padding:.3rem 1.2rem}
.verdict.alarm{border-color:var(--alarm)}.alarm p:first-child>strong:first-child{color:var(--alarm)}
.verdict p:first-child>strong:first-child{display:block;font-size:1.3rem;line-height:1.3;margin-bottom:.4rem}
code,pre{font:.86em ui-monospace,SFMono-Regular,Consolas,monospace}
code{display:inline-block;max-width:100%}pre{background:var(--panel);border-radius:4px;padding:.8rem;white-space:pre-wrap}
.table{overflow-x:auto;margin:1rem 0}
table{border-collapse:collapse;min-width:min(100%,32rem);font-size:.92rem;font-variant-numeric:tabular-nums}
th,td{padding:.35rem .7rem;text-align:left;vertical-align:top;border-bottom:1px solid var(--rule)}
th{color:var(--soft);font-weight:600;vertical-align:bottom;border-bottom-width:2px}
th:first-child,td:first-child{padding-left:0}.n{text-align:right}td.n,td.w,td.d{white-space:nowrap}
summary{cursor:pointer;font-weight:600;margin-top:1.2rem}
figure{margin:1.4rem 0}figcaption{font-weight:600;font-size:.95rem}
.key{color:var(--soft);font-size:.85rem}.key span{display:inline-block;margin-right:1rem}
.key i{display:inline-block;width:1.3rem;margin-right:.35rem;border-top:3px solid;vertical-align:middle}
.key .dashed{border-top-style:dashed}
.plot{padding:0 1.6rem 0 3.4rem}.plot.bars{padding:0 1.6rem 0 1rem}
svg{display:block;overflow:visible;font-size:12px}text{fill:var(--soft)}
text.name{fill:var(--ink);font-size:13px}text.name,text.mark{paint-order:stroke;stroke:var(--paper);stroke-width:4px}
.grid{stroke:var(--rule)}.zero{stroke:var(--soft)}.mark{fill:var(--ink)}line.mark{stroke:var(--ink);stroke-dasharray:2 3}
polyline{fill:none;stroke:currentColor;stroke-width:2;stroke-linejoin:round;vector-effect:non-scaling-stroke}
polyline.dashed{stroke-dasharray:6 4}rect,circle{fill:currentColor}
.c0{color:var(--c0)}.c1{color:var(--c1)}.c2{color:var(--c2)}.c3{color:var(--c3)}
a{color:var(--c0);text-decoration:none}nav ul{list-style:none;padding:0}nav a:first-child{font-weight:600}
article p,article li{max-width:none}article .verdict p{margin:.6em 0}
.sections{display:flex;flex-wrap:wrap;gap:0 2em}section{flex:1 1 100%;min-width:0}section.half{flex-basis:20em}
article h2{font-size:1.05em;margin:1.2em 0 .35em;padding-top:.6em}
article ul,article .table,article figure,section p{margin:.3em 0}article li{margin:.2em 0}
time{white-space:nowrap}article table{width:100%;min-width:0}article td:last-child,article th:last-child{padding-right:0}
article figcaption{font-size:.85em}article .plot{padding:0 .8em 0 3.4em}
dl{display:flex;flex-wrap:wrap;gap:.6em 1.5em;margin:.3em 0}dl div{flex:1 1 auto}
dt{color:var(--soft);font-size:.85em}dd{margin:0;font-size:1.35em;font-weight:600;line-height:1.25}
.panels{display:grid;grid-template-columns:repeat(auto-fit,minmax(max(10em,22%),1fr));gap:0 1em}
@media (min-width:42rem){.plot.bars{padding:0 11.5rem 0 13rem}.bars rect{transform:translateY(-8px)}
.bars .name{transform:translate(-13rem,9px)}.bars .value{transform:translate(11.5rem,9px)}}
@media screen and (max-width:32rem){body{font-size:15px}table{font-size:.82rem}th,td{padding:.3rem .4rem}td.w{white-space:normal}
.panels{display:block}code{display:inline}
.wide table,.wide tbody{display:block}.wide thead,.wide td:empty{display:none}
.wide tr{display:flex;flex-wrap:wrap;gap:.15rem 1.1rem;padding:.5rem 0;border-bottom:1px solid var(--rule)}
.wide td{padding:0;border:0;text-align:left;max-width:100%}.wide td:first-child{width:100%;font-weight:600}
.wide td::before{content:attr(data-h);display:block;color:var(--soft);font-size:.72rem;font-weight:400}
.wide td:first-child::before{display:inline;margin-right:.4rem}}
@page{margin:12mm}
@media print{body{font-size:10.5pt}main{max-width:none;padding:0}.table{overflow:visible}table{font-size:9pt}
tr:nth-last-child(-n+2){break-before:avoid}h2,h3,summary,figcaption,tr:nth-child(-n+2){break-after:avoid}
figure,tr,pre,.verdict{break-inside:avoid}*{print-color-adjust:exact}
nav{break-before:page}nav h2{border:0;margin-top:0}
article{font-size:9pt;line-height:1.32;zoom:var(--print-size)}article h1{font-size:1.6em;margin-bottom:.5em}
article .verdict{padding:.1em 1em}article .verdict p{margin:.4em 0}
article .verdict p:first-child>strong:first-child{font-size:1.35em;margin-bottom:.2em}
article h2{margin-top:.7em;padding-top:.45em}article .key,article svg{font-size:7.5pt}
article table{font-size:8.5pt}article th,article td{padding-top:.12em;padding-bottom:.12em}}
)";

}  // namespace capplan
