//! A call's only way to the journal: reserving and settling money, and recording what happens.
//!
//! A write that fails here is not reported here. The journal then refuses every later write, the
//! next reservation among them, and the call's final sync returns the error.

use std::convert::Infallible;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::Notify;

use super::Connection;
use crate::backend::{Charge, Failure, Meter, Receipt, Recovery};
use crate::budget::{CallId, Reservation, Usage, Usd};
use crate::run::{CallEvent, Channel, Fold, Seat, Skip};
use crate::store::{Journal, StoreError};
use crate::text::thousands;

/// Streamed text is written in batches this far apart.
const BATCH: Duration = Duration::from_millis(40);

pub(super) struct CallMeter<'a, S> {
    journal: &'a Journal<S>,
    call: CallId,
    seat: &'a Seat,
    connection: &'a Connection,
    unwritten: Mutex<Option<(Channel, String)>>,
    text_arrived: Notify,
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Recovery::GiveUp.after(error.to_string())
    }
}

impl<'a, S: Fold> CallMeter<'a, S> {
    pub(super) fn new(
        journal: &'a Journal<S>,
        call: CallId,
        seat: &'a Seat,
        connection: &'a Connection,
    ) -> Self {
        Self { journal, call, seat, connection, unwritten: Mutex::default(), text_arrived: Notify::new() }
    }

    /// What the call may still reserve.
    pub(super) fn available(&self) -> Usd {
        self.journal.read(|state| state.ledger().available(self.call))
    }

    pub(super) fn cap(&self) -> Usd {
        self.journal.read(|state| state.ledger().account(self.call).limit)
    }

    pub(super) fn record(&self, event: impl Into<S::Event>) {
        self.flush();
        let _ = self.journal.record(event);
    }

    pub(super) fn note(&self, message: impl Into<String>) {
        self.record(CallEvent::Noted { call: self.call, message: message.into() });
    }

    pub(super) async fn flush_as_text_arrives(&self) -> Infallible {
        loop {
            self.text_arrived.notified().await;
            self.flush();
            tokio::time::sleep(BATCH).await;
        }
    }

    /// Charges whatever is still held, and records the skip if there was no answer.
    pub(super) fn close(&self, skip: Option<Skip>) {
        let unsettled = self.journal.read(|state| state.ledger().unsettled());
        for (call, reservation) in unsettled.into_iter().filter(|(call, _)| *call == self.call) {
            self.record(CallEvent::forfeit(call, reservation));
        }
        if let Some(skip) = skip {
            tracing::warn!(call = self.call.0, skip.message, "call skipped");
            self.record(CallEvent::Skipped { call: self.call, skip });
        }
    }

    fn flush(&self) {
        let unwritten = self.unwritten.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some((channel, text)) = unwritten {
            let _ = self.journal.record(CallEvent::Streamed { call: self.call, channel, text });
        }
    }

    fn hold(&self, max_input: u64, wanted_output: u64) -> Result<Reservation, Failure> {
        if self.connection.overran.load(Ordering::Relaxed) {
            let backend = &self.seat.backend;
            return Err(Recovery::GiveUp.after(format!(
                "{backend} billed more than was reserved, so it is not used again. Check its price and output limit, then resume."
            )));
        }
        self.journal.record_if(|state| {
            let (ledger, price) = (state.ledger(), &self.seat.price);
            let max_output = price.affordable_output(ledger.available(self.call), max_input, wanted_output);
            if max_output == 0 {
                return Err(Recovery::GiveUp.after("No money is left for this request."));
            }
            let usd = price.worst_case(max_input, max_output);
            let reservation = Reservation { request: ledger.next_request(), usd, max_input, max_output };
            Ok((CallEvent::Reserved { call: self.call, reservation }.into(), reservation))
        })
    }

    fn report_overrun(&self, reservation: Reservation, usage: Usage, usd: Usd) {
        let backend = &self.seat.backend;
        if usage.output > reservation.max_output {
            let (sent, limit) = (thousands(usage.output), thousands(reservation.max_output));
            self.warn(format!(
                "{backend} ignored its output limit: it sent {sent} tokens against a limit of {limit}."
            ));
        }
        if usd > reservation.usd {
            self.connection.overran.store(true, Ordering::Relaxed);
            self.warn(format!(
                "{backend} billed {usd} for a request that reserved {}, and was not used again.",
                reservation.usd
            ));
        }
    }
}

impl<S: Fold> Meter for CallMeter<'_, S> {
    fn reserve(&self, max_input: u64, max_output: u64) -> BoxFuture<'_, Result<Reservation, Failure>> {
        Box::pin(async move {
            self.flush();
            let reservation = self.hold(max_input, max_output)?;
            self.journal.sync().await?;
            Ok(reservation)
        })
    }

    fn settle(&self, Receipt { reservation, charge }: Receipt) {
        let (usage, usd) = match charge {
            Charge::Unknown => return self.record(CallEvent::forfeit(self.call, reservation)),
            Charge::Nothing => (Usage::default(), Usd::ZERO),
            Charge::Used(usage, reported) => {
                (usage, reported.unwrap_or_else(|| self.seat.price.cost(&usage)))
            }
        };
        self.record(CallEvent::Settled {
            call: self.call,
            request: reservation.request,
            usd,
            usage,
            estimated: false,
        });
        self.report_overrun(reservation, usage, usd);
    }

    fn stream(&self, channel: Channel, text: &str) {
        let unwritten = || self.unwritten.lock().unwrap_or_else(PoisonError::into_inner);
        if unwritten().as_ref().is_some_and(|(open, _)| *open != channel) {
            self.flush();
        }
        unwritten().get_or_insert((channel, String::new())).1.push_str(text);
        self.text_arrived.notify_one();
    }

    fn warn(&self, message: String) {
        self.record(CallEvent::Warned { call: self.call, message });
    }
}
