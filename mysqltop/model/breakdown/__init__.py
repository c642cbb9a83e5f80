"""Where a server's time went over any stretch of a past.

summary      what is kept of a period, a minute or an hour; summaries add up
periods      one summary for each period that ends in a run of frames
slices       a summary's time by statement, table, user and so on
workload     the questions that screens and commands ask: rows, charts, one statement
difference   two workloads side by side
lifetime     the workload since the server started
"""
