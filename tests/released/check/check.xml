<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="yarnsim check" tests="13" failures="0" errors="0">
  <testsuite name="scenario" tests="13" failures="0" errors="0" skipped="0">
    <testcase classname="scenario" name="decisions"><system-out>the same, digest 4e7c317aec14de39</system-out></testcase>
    <testcase classname="scenario" name="apps_scanned in heartbeats"><system-out>434, as before</system-out></testcase>
    <testcase classname="scenario" name="comparisons in heartbeats"><system-out>819, as before</system-out></testcase>
    <testcase classname="scenario" name="heap_allocations in heartbeats"><system-out>1, as before</system-out></testcase>
    <testcase classname="scenario" name="queue_visits in heartbeats"><system-out>1,373, as before</system-out></testcase>
    <testcase classname="scenario" name="usage_reads in heartbeats"><system-out>1,074, as before</system-out></testcase>
    <testcase classname="scenario" name="usage_updates in heartbeats"><system-out>964, as before</system-out></testcase>
    <testcase classname="scenario" name="apps_scanned in other operations"><system-out>186, as before</system-out></testcase>
    <testcase classname="scenario" name="comparisons in other operations"><system-out>68, as before</system-out></testcase>
    <testcase classname="scenario" name="heap_allocations in other operations"><system-out>68, as before</system-out></testcase>
    <testcase classname="scenario" name="queue_visits in other operations"><system-out>283, as before</system-out></testcase>
    <testcase classname="scenario" name="usage_reads in other operations"><system-out>363, as before</system-out></testcase>
    <testcase classname="scenario" name="usage_updates in other operations"><system-out>16, as before</system-out></testcase>
  </testsuite>
</testsuites>
