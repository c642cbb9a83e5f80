"""Where each setting that is not the default came from."""

from mysqltop.capabilities import is_mariadb, is_mysql_8_or_later
from mysqltop.readings import Frame
from mysqltop.sources.settings import settings_differ
from mysqltop.sources.source import PERFORMANCE_SCHEMA, Query, Source, has_performance_schema, safe


def _a_setting_changed(frame: Frame) -> bool:
    ours, new, old = (
        frame.latest.get("origins"),
        frame.latest.get("variables"),
        frame.previous.get("variables"),
    )
    if not (ours and new and old) or new.clock <= ours.clock or (frame.age("variables") or 0) > 1.5:
        return False
    return settings_differ(new, old)


SOURCES = (
    Source(
        "origins",
        (
            Query(
                "SELECT variable_name AS name, variable_source AS origin, variable_path AS path,"
                " UNIX_TIMESTAMP(set_time) DIV 1 AS time, CONCAT(set_user, '@', set_host) AS account"
                " FROM performance_schema.variables_info WHERE variable_source <> 'COMPILED'",
                "mysql",
                (PERFORMANCE_SCHEMA,),
                lambda frame: is_mysql_8_or_later(frame) and has_performance_schema(frame),
            ),
            Query(
                "SELECT LOWER(variable_name) AS name, global_value_origin AS origin,"
                " global_value_path AS path FROM information_schema.system_variables"
                " WHERE global_value_origin <> 'COMPILE-TIME'",
                "mariadb",
                applies=is_mariadb,
            ),
        ),
        about="Where each setting came from",
        every=900,
        trigger=_a_setting_changed,
        order=89,
        safe_columns=safe("name origin path time account"),
    ),
)
