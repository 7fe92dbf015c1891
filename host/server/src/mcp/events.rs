//! A tool's events as notifications.

use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{
    GetExtensions, GetMeta, LoggingLevel, LoggingMessageNotification, LoggingMessageNotificationParam,
    ProgressNotification, ProgressNotificationParam, ProgressToken, ServerNotification,
};
use rmcp::service::RequestContext;
use tokio::time::{Instant, timeout};
use toolcell_core::{LogLevel, ToolEvent, ToolResult, ToolStream};

use super::request::RequestStream;

/// After this many progress reports, a call gets one for each [`REPORT_INTERVAL`]. Chunks are never dropped.
const FREE_REPORTS: u32 = 100;
const REPORT_INTERVAL: Duration = Duration::from_millis(20);
/// MCP wants each notification's `progress` above the last. This step is too small to move a bar.
const MIN_STEP: f64 = 1e-6;

pub(super) struct EventForwarder<'a> {
    context: &'a RequestContext<RoleServer>,
    stream: Option<RequestStream>,
    tool: String,
    log_level: Option<LoggingLevel>,
    token: Option<ProgressToken>,
    done: Option<f64>,
    total: Option<f64>,
    reports: u32,
    last_report: Instant,
}

impl<'a> EventForwarder<'a> {
    /// A forwarder, unless the client asked for neither progress nor logs.
    pub(super) fn if_wanted(
        context: &'a RequestContext<RoleServer>,
        stream: Option<RequestStream>,
        tool: &str,
        log_level: Option<LoggingLevel>,
    ) -> Option<Self> {
        let token = context.meta.get_progress_token();
        (token.is_some() || log_level.is_some()).then(|| Self {
            context,
            stream,
            tool: tool.to_owned(),
            log_level,
            token,
            done: None,
            total: None,
            reports: 0,
            last_report: Instant::now(),
        })
    }

    /// Gives up, which cancels the call, if the client leaves a notification unread for `client_timeout`.
    pub(super) async fn run(mut self, mut events: ToolStream, client_timeout: Duration) -> Option<ToolResult> {
        loop {
            let notification = match events.next().await? {
                ToolEvent::Done { result } => return Some(*result),
                ToolEvent::Chunk { text } => self.chunk(text),
                ToolEvent::Progress { done, total, message } => self.report(done, total, message),
                ToolEvent::Log { level, message } => self.log(level, message),
                _ => None,
            };
            if let Some(mut notification) = notification {
                if let Some(stream) = self.stream.clone() {
                    notification.extensions_mut().insert(stream);
                }
                timeout(client_timeout, self.context.peer.send_notification(notification)).await.ok()?.ok()?;
            }
        }
    }

    /// MCP has no partial results, so a chunk travels as the message of a progress notification.
    fn chunk(&mut self, text: String) -> Option<ServerNotification> {
        let mut notification = self.progress(0.0, Some(text))?;
        notification.get_meta_mut().insert("toolcell/chunk".to_owned(), true.into());
        Some(notification)
    }

    fn report(&mut self, done: f64, total: Option<f64>, message: Option<String>) -> Option<ServerNotification> {
        let finishes = total == Some(done) && self.done < total;
        let too_soon = self.reports >= FREE_REPORTS && self.last_report.elapsed() < REPORT_INTERVAL;
        if !done.is_finite() || (too_soon && !finishes) {
            return None;
        }
        self.reports = self.reports.saturating_add(1);
        self.last_report = Instant::now();
        self.total = total.filter(|total| total.is_finite());
        self.progress(done, message)
    }

    fn progress(&mut self, done: f64, message: Option<String>) -> Option<ServerNotification> {
        let done = match self.done {
            Some(last) if done <= last => (last + MIN_STEP).max(last.next_up()).min(f64::MAX),
            _ => done,
        };
        self.done = Some(done);
        let mut params = ProgressNotificationParam::new(self.token.clone()?, done);
        (params.total, params.message) = (self.total, message);
        Some(ProgressNotification::new(params).into())
    }

    fn log(&self, level: LogLevel, message: String) -> Option<ServerNotification> {
        let level = match level {
            LogLevel::Debug => LoggingLevel::Debug,
            LogLevel::Warning => LoggingLevel::Warning,
            LogLevel::Error => LoggingLevel::Error,
            _ => LoggingLevel::Info,
        };
        // The levels are declared from least to most severe.
        (level as u8 >= self.log_level? as u8).then(|| {
            let params = LoggingMessageNotificationParam::new(level, message.into()).with_logger(&self.tool);
            LoggingMessageNotification::new(params).into()
        })
    }
}
