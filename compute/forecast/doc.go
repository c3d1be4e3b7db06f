// Package forecast plays the rows of a table against a forecasting strategy.
//
// A [Session] joins a strategy to the encoding of raw rows, and lasts for any
// number of tables. Its forecasts depend, bit for bit, only on its [Settings]
// and the rows learned so far: not on batching, the format that rows came in,
// the order of their columns, unlabelled rows or snapshots. [Predict] plays a
// single table, with any strategy.
package forecast
