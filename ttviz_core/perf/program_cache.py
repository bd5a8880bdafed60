"""Programs, cache hits and compilation, by op code."""

from ttviz_core.engine.database import Database
from ttviz_core.perf.answers.program_cache import CacheUse, ProgramCache

_BY_OP_CODE = """
    SELECT op_code, count(*) AS ops, nullif(count(DISTINCT program_hash), 0) AS programs,
        sum(cache_hit::INTEGER) AS hits, sum((NOT cache_hit)::INTEGER) AS misses,
        _steady_sum(if(is_compile_gap, gap_us, NULL)) AS compile_us
    FROM perf_ops WHERE category != 'Host'
    GROUP BY op_code ORDER BY compile_us DESC NULLS LAST, misses DESC NULLS LAST, programs DESC, op_code"""


def describe(database: Database) -> ProgramCache:
    return ProgramCache(database.query(_BY_OP_CODE).records(CacheUse))
