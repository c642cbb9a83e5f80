from mysqltop.report.charts import POINTS, ChartBuilder


def test_a_spike_of_one_tick_survives_and_an_outage_is_a_hole():
    builder = ChartBuilder(0, 10_000)
    for second in (*range(4000), *range(6000, 10_001)):
        builder.add(second, 1.0, {"running": 90.0 if second == 1234 else 2.0, "lag": 0.0})
    (chart,) = builder.charts()
    assert (chart.least, chart.most, chart.values.count(90.0)) == (2, 90, 1)
    assert chart.values[POINTS // 2] is None


def test_only_a_large_shift_in_load_is_told():
    builder = ChartBuilder(0, 100)
    for second in range(100):
        late = second > 80
        builder.add(second, 1.0, {"queries": 4000 if late else 500, "connections": 9 if late else 2})
    assert list(builder.shifts(99)) == ["Queries a second rose from 500 to 4k"]
    assert list(builder.shifts(60)) == []
