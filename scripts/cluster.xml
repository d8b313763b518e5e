<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- For SimGrid: a rank on each node, 100 Gb/s each way, and 1 microsecond between any two. -->
<platform version="4.1">
  <cluster id="cluster" prefix="node" suffix="" radical="0-63" speed="1Gf"
           bw="100Gbps" lat="0.5us" sharing_policy="SPLITDUPLEX"/>
</platform>
