<?xml version="1.0" encoding="UTF-8"?>
<!-- A Kafka whose transactions share their producer's epoch. Its sources are a link to those of ../kafka. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>benthos-jms</groupId>
  <artifactId>kafka39</artifactId>
  <version>0</version>

  <dependencies>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>3.9.1</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
  </dependencies>
</project>
